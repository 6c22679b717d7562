local dkjson = require "dkjson"
local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local PROGRAM = system.prefix .. "/bin/cudacompat"

-- In the script, $0 is the command under test.
local function shell(script, options)
  options = options or {}
  options.product = true
  return system.run({ "bash", "-c", script, PROGRAM }, options)
end

describe("run", function()
  it("passes both streams, the input and the status through", function()
    local ran = shell([["$0" run -- sh -c 'cat; printf "\0\377 no line end" >&2' ]], { input = "a\r\n\0b" })
    assert.same({ 0, "a\r\n\0b", "\0\255 no line end" }, { ran.status, ran.out, ran.err })
    ran = shell [["$0" run -- sh -c 'echo out; exit 41']]
    assert.same({ 41, "out\n" }, { ran.status, ran.out })
    assert.matches("ended with status 41.*Verdict: unknown", ran.err)
  end)

  it("keeps the order of two streams that share a file", function()
    local ran =
      shell [["$0" run -- sh -c 'for n in $(seq 200); do echo $n; echo $n >&2; done' 2>&1 | uniq | wc -l]]
    assert.equal(200, tonumber(ran.out))
  end)

  it("gives the command a terminal where it has one itself #once", function()
    local ran = shell(
      ([[%s -qec "$0 run -- sh -c 'test -t 1 && test -t 2 && echo yes'" /dev/null]]):format(
        needs.program "script"
      )
    )
    assert.equal("yes\r\n", ran.out)
  end)

  it("ends as a signal ended the command, and hands on one that it is sent #once", function()
    local ran = shell [[perl -e 'system @ARGV; print $? & 127' "$0" run -- sh -c 'kill -SEGV $$']]
    assert.equal("11", ran.out)
    ran = shell(
      [[mkfifo ready; "$0" run -- sh -c 'trap "echo told; kill \$!; exit 7" TERM; sleep 60 & echo >ready; wait' &
      read -r <ready; kill -TERM $!; wait $!]],
      { cwd = system.folder() }
    )
    assert.same({ 7, "told\n", "" }, { ran.status, ran.out, ran.err })
  end)

  it("lets the command learn that nobody reads any more", function()
    local ran = shell [["$0" run -- yes | head -n 1; echo "${PIPESTATUS[0]}"]]
    assert.same({ "y\n141\n", "" }, { ran.out, ran.err })
  end)

  it("carries on what a process writes that the command has left behind", function()
    assert.equal("late\n", shell([["$0" run -- sh -c '(sleep 0.3; echo late) &' | cat]]).out)
  end)

  it("explains from the start and the end of an output of any length #once", function()
    local script =
      [[ulimit -v 400000; "$0" run --json -- sh -c 'echo Cuda compilation tools, release 11.2, V11.2.67
      yes | head -c 600000000; echo "nvcc fatal : Unsupported gpu architecture compute_89"; exit 1' | wc -c]]
    local ran = shell(script)
    assert.equal(600000100, tonumber(ran.out))
    assert.matches("^CUDA 11.2 is older than that target", dkjson.decode(ran.err).findings[1].summary)
  end)

  it("names a command that cannot start, with a shell's status", function()
    local ran = shell [["$0" run -- no-such-program]]
    assert.same({ 127, "cudacompat: no-such-program: No such file or directory\n" }, { ran.status, ran.err })
    assert.equal(126, shell([["$0" run -- /etc/passwd]]).status)
    assert.equal(2, shell([["$0" run --env /no/such/folder -- true]]).status)
  end)

  it("gives the settings for a toolkit that fits, keeps the user's targets, and runs without any", function()
    local machine = needs.machine()
    local show = [["$0" run --gpu 6.1 -- sh -c 'echo "$CUDA_HOME|$CUDAARCHS"']]
    assert.equal("|\n", shell(show, { machine = machine }).out)
    fixtures.toolkit(machine .. "/usr/local/cuda-13.0", "13.0.88")
    fixtures.toolkit(machine .. "/usr/local/cuda-12.4", "12.4.131")
    assert.equal("/usr/local/cuda-12.4|61\n", shell(show, { machine = machine }).out)
    show = show:gsub("%-%-gpu 6.1", "")
    assert.matches("|86\n", shell(show, { machine = machine, env = { CUDAARCHS = "86" } }).out)
    assert.matches("13.0|75", shell(show, { machine = machine, env = { CUDAARCHS = "52" } }).out)
  end)

  it("leaves a Lua program's own variables as they were", function()
    local machine = needs.machine()
    fixtures.toolkit(machine .. "/usr/local/cuda-12.4", "12.4.131")
    local status, home, after = system.lua(
      'local ran = cuda.run { "sh", "-c", "exit 3" }; return ran.status, ran.settings.CUDA_HOME, os.getenv "CUDA_HOME"',
      { machine = machine }
    )
    assert.same({ 3, "/usr/local/cuda-12.4" }, { status, home, after })
  end)
end)
