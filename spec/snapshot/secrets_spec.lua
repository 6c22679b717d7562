-- No report, in any format, holds a password or a token from its input.
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local dkjson = require "dkjson"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local SECRET = "s3cr3tV4lue"

local leaks = {
  "https://ann:%s@example.org/simple",
  "https://%s@example.org/simple",
  "https://ann@example.org:p@%s@example.org/simple",
  "https://ann:a/%s@example.org/simple",
  "https://example.org/a.whl?api_key=%s&x=1",
  "https://example.org/a.whl?X-Amz-Signature=%s",
  "https://example.org/t/tk-%s-0000-0000-000000000000/channel",
  "with url: /a.whl?X-Amz-Expires=600&X-Amz-Signature=%s",
  "https://example.org/Zq7K%s/acme/python/simple/",
  "docker login example.org -u $oauthtoken -p %s",
  'echo "jNRdek39MsNZV%s" | docker login example.org --password-stdin',
  "RUN echo root:%s | chpasswd",
  "<Code>SignatureDoesNotMatch</Code><SignatureProvided>%s</SignatureProvided>",
  'wandb.login(key="2f1a65ae9c698aa28f06%s")',
  "aws configure set aws_secret_access_key xahzbdxzz/y9KT+%s",
  "X-Api:AKCpevccLGqiTY7v%s",
  "HF_TOKEN=%s",
  "export AWS_SECRET_ACCESS_KEY='a %s'",
  '{"api_key": "%s"}',
  "--password %s",
  "Authorization: Bearer %s",
  "hf_%sAbCdEfGhIjKlMnOpQrStUvW",
}

local function in_each_format(words, options)
  return table.concat(lists.map({ "--verbose", "--json", "--markdown" }, function(format)
    local result = system.cli(lists.join(words, { format }), options)
    return result.out .. result.err
  end))
end

describe("a secret", function()
  for _, leak in ipairs(leaks) do
    it("is stripped from a log's line with " .. leak, function()
      local log = ("%s RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n"):format(
        leak:format(SECRET)
      )
      local printed = in_each_format({ "explain" }, { input = log:gsub("Bearer %S*", '%0"') })
      assert.matches("Tried to allocate", printed)
      assert.not_matches(SECRET, printed)
    end)
  end

  it("is stripped before its line is cut, wherever that is", function()
    for length = 0, 300, 5 do
      local url = ("https://ann:%s@example.org"):format(SECRET:rep(8))
      local padding, phrase = (" x"):rep(length), " CUDA out of memory. "
      for _, log in ipairs { phrase .. padding .. " " .. url, url .. padding .. phrase } do
        assert.not_matches("cr3t", dkjson.encode(assert(cuda.explain(log))))
      end
    end
  end)

  it("is a hexadecimal key only on a line that speaks of one", function()
    local key = ("76ea6445"):rep(5)
    for _, line in ipairs {
      "wandb login --relogin <<< '%s'",
      'A_KEY=${A_KEY:-"%s"}',
      "anaconda -t xr-%s upload",
    } do
      assert.not_matches(key, core.strip_secrets(line:format(key)))
    end
    assert.matches(key, core.strip_secrets("wandb login\nHEAD is now at " .. key))
  end)

  it("is stripped from requirements", function()
    local lines = {
      ("torch @ https://ann:p@%s@example.org/torch.whl"):format(SECRET),
      ("https://example.org/cupy.whl?token=%s"):format(SECRET),
      ("-r https://ann:%s@example.org/more.txt"):format(SECRET),
      ("HF_TOKEN=%s"):format(SECRET),
    }
    local path = system.write(system.folder() .. "/requirements.txt", table.concat(lines, "\n"))
    local printed = in_each_format { "check", "-r", path, "--gpu", "A100", "--driver", "580.65.06" }
    for number = 1, #lines do
      assert.matches("requirements.txt:" .. number, printed)
    end
    assert.not_matches(SECRET, printed)
  end)

  it("is stripped from a job's script, and from an error", function()
    local script = ("#!/bin/sh\n#SBATCH --gres=gpu:1\nmodule load CUDA/11.4.1 --token=%s\n./app\n"):format(
      SECRET
    )
    local policy, path = system.checkout .. "/examples/policies/cluster.lua", system.folder() .. "/job.sh"
    local result = system.cli { "policy", "evaluate", policy, "--script", system.write(path, script) }
    assert.not_matches(SECRET, result.out .. result.err)
    result = system.cli { "explain", "--json", ("https://ann:%s@example.org/log"):format(SECRET) }
    assert.matches("****@example.org/log", result.out, 1, true)
    assert.not_matches(SECRET, result.out .. result.err)
  end)

  it("is not what only looks like one", function()
    for _, line in ipairs {
      "pip install git+ssh://git@example.org/a/b.git@v1.0",
      "https://example.org:8080/pkg@1.2/index.js",
      "https://${USER_NAME}:${TOKEN}@example.org/simple",
      "error: expected a token, in hf_hub_download_with_retries",
      "https://example.org/IDEA-Research/GroundingDINO/blob/856dde20aee659246248e20734ef9ba5214f5e44/a.cu",
      "huggingface-cli login --add-to-git-credential CUDA\nconda create -p env",
      "undefined symbol: _ZN3c104cuda9SetDeviceEab2ERKNS_8DeviceIdE, nppiYCbCr420ToYCbCr411_8u_P3P2R",
      "ncclRedOpCreatePreMulSum in THCudaHalfTensor_copyAsyncFloat, from cudnnGetRNNLinLayerMatrixParams",
      "KeyError: 'sm_90' with max_tokens=512 and key=value",
    } do
      assert.equal(line, core.strip_secrets(line))
    end
  end)
end)

describe("a snapshot", function()
  it("keeps of each variable only what the rules read, redacted or not", function()
    local env = needs.driver {}
    env.NVCC_APPEND_FLAGS = "-DTOKEN=" .. SECRET .. " -ccbin /usr/bin/gcc"
    env.NVCC_PREPEND_FLAGS, env.XLA_FLAGS = "-D" .. SECRET, "--xla_dump_to=" .. SECRET
    env.TORCH_CUDA_ARCH_LIST, env.CUDAHOSTCXX = SECRET, false
    for _, words in ipairs { { "snapshot" }, { "snapshot", "--redact" } } do
      local text = system.cli(words, { env = env }).out
      assert.equal("-ccbin /usr/bin/gcc", dkjson.decode(text).variables.NVCC_APPEND_FLAGS)
      assert.not_matches(SECRET, text)
    end
  end)

  it("has its own user and host hidden in a report that someone else makes of it", function()
    local snapshot = dkjson.encode {
      version = 1,
      host = { name = "node17.example.org" },
      variables = { USER = "jdoe" },
      gpus = { { name = "H100" } },
      driver = { version = "470.82" },
      toolkits = { { version = "12.4.131", root = "/scratch/node17/jdoe/cuda", in_use = true } },
    }
    local printed = system.cli({ "doctor", "--snapshot", "-", "--markdown" }, { input = snapshot }).out
    assert.matches("/scratch/", printed)
    assert.not_matches("jdoe", printed)
    assert.not_matches("node17", printed)
  end)
end)
