-- The GPUs that each cuDNN runs on. Source: the support matrix of each release. From 9 it carries PTX for
-- later GPUs.
-- stylua: ignore
return {
  { versions = "7",             gpus = ">=3.0" },
  { versions = ">=8.0, <=8.8",  gpus = ">=3.5, <=9.0" },
  { versions = "8.9",           gpus = ">=5.0, <=9.0" },
  { versions = ">=9.0, <=9.10", gpus = ">=5.0" },
  { versions = ">=9.11",        gpus = ">=7.5" },
}
