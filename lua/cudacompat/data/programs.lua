-- What the programs that jobs run mean for the modules that are loaded. Any other program is work that needs those.
-- A policy's `programs` adds to these, and outranks them.
return {
  -- They do no work of the job's.
  utility = [[
    echo cd pushd popd pwd ulimit umask trap wait shopt type which hash command sleep date hostname uname
    whoami id printenv mkdir rmdir rm cp mv ln ls cat touch tar gzip gunzip unzip rsync scp wget curl git
    head tail tee sed awk grep sort cut wc tr find du df free lscpu ldd scontrol squeue sinfo sacct sstat
    scancel sacctmgr seff md5sum sha1sum sha256sum sha512sum cksum xz unxz bzip2 bunzip2 zstd pigz zip zcat
    7z stat file tree realpath readlink basename dirname mktemp install chgrp chown diff cmp uniq paste seq
    bc expr xargs jq od dd sync ps top kill pkill uptime nproc getconf lspci lsmod lsblk lstopo ibstat
    ibv_devinfo lfs quota getent groups logger mail ping rclone aws svn
  ]],
  -- Containers and shells bring their own modules. Compilers and monitors run no kernel.
  unrelated = [[
    apptainer singularity enroot podman podman-hpc docker shifter ch-run sarus bash sh zsh csh tcsh ksh ssh
    sbatch uv uvx pixi poetry pipenv pip pip3 nvidia-smi nvcc nvc nvc++ nvfortran gcc g++ cc c++ mpicc
    mpicxx gfortran make cmake ninja eb cudacompat
  ]],
  -- They run the program that follows.
  launcher = "srun mpirun mpiexec env nohup nice timeout stdbuf numactl taskset ionice setsid flock ibrun aprun nsys ncu",
  -- They may load or unload anything.
  activator = "conda mamba micromamba spack workon deactivate",
  -- They are Python's, and so use the CUDA of its packages. So are `python3.12` and `train.py`.
  python = "python ipython jupyter torchrun accelerate deepspeed horovodrun pytest papermill ray vllm",
  -- Files with these endings are scripts or images, and so are unrelated too.
  endings = ".sh .bash .csh .slurm .sbatch .sif",
}
