-- Structs as arguments, as the items of buffers and as globals.
local test_driver = require "spec.support.test_driver"

local PRELUDE = [==[
local module = assert(cuda.module [[
  namespace demo {
  struct Body { float mass; float3 at; };
  struct Image { int width; const float *pixels; unsigned flag : 3; union { float f; int i; }; };
  __constant__ Body sun;
  __global__ void step(Body *bodies, Image image) {}
  }
  struct Node { Node *next; char *data; };
  struct Other { float v[4]; };
  template <class T> struct Pair { T a, b; };
  typedef double real;
  __global__ void follows(Node *) {}
  __global__ void floats(float *) {}
]])
local step, Body, Node = module:kernel "demo::step", module:type "demo::Body", module:type "Node"
local x, ONE = cuda.buffer("float", 4), { count = 1 }
]==]

local function run(code)
  return test_driver.run(PRELUDE .. code)
end

describe("a struct", function()
  it("is given by its fields' names or in order", function()
    run [[
      assert(step:launch(ONE, false, { width = 2, pixels = false, flag = 5, f = 1 }))
      assert(step:launch(ONE, false, { 2, false, 5, { 1 } }))
      assert(step:launch(ONE, false, { width = 2, pixels = false, flag = 5, i = 0x3f800000, f = 1 }))
    ]]
    local launches = test_driver.launches()
    assert.equal(3, #launches)
    for _, launch in ipairs(launches) do
      assert.equal("0000000000000000 02000000000000000000000000000000050000000000803f", launch.arguments)
    end
  end)

  it("has each mistake named, and launches nothing", function()
    local messages = run [[
      local closed, messages = cuda.buffer("float", 1), {}
      closed:close()
      for index, image in ipairs {
        { pixels = x, flag = 0, f = 0 },
        { widht = 1, pixels = x, flag = 0, f = 0 },
        { width = 1, pixels = x, flag = 8, f = 0 },
        { width = 1, pixels = x, flag = 0 },
        { width = 1, pixels = x, flag = 0, f = 1, i = 1 },
        { width = 1, pixels = cuda.buffer("int", 1), flag = 0, f = 0 },
        { width = 1, pixels = closed, flag = 0, f = 0 },
        { 1, x, flag = 0 },
      } do
        messages[index] = raised(step.launch, step, ONE, false, image):match "^demo::step: argument 2 %(struct%(24%)%): (.*)"
      end
      return messages
    ]]
    assert.same({
      "the field 'width' (int32) is missing",
      "it has no field 'widht'; there are width, pixels, flag, f, i",
      "field 'flag' (uint32): 8 does not fit in 3 bits",
      "one of the fields f, i is needed",
      "f, i share their bytes, and the values given disagree; give only one",
      "field 'pixels' (float *): the buffer holds int32",
      "field 'pixels' (float *): the buffer is closed",
      "its values go in order or by name, and 'flag' is among ones in order",
    }, messages)
    assert.same({}, test_driver.launches())
  end)

  it("is a buffer's item and a global's type, and reads back as a table", function()
    local earth, moon = { mass = 1, at = { 1, 2, 3 } }, { mass = 2, at = { 4, 5, 6 } }
    assert.same({ { earth, moon, moon }, { moon }, { { mass = 0, at = { 0, 0, 0 } } }, "Body", 16 }, {
      run [[
        local bodies, sun = assert(cuda.buffer(Body, 3)), assert(module:global "demo::sun")
        assert(bodies:write { { mass = 1, at = { 1, 2, 3 } } })
        assert(bodies:fill({ 2, { 4, 5, 6 } }, 2, 3))
        assert(sun:write(bodies:view(3, 3)))
        assert(sun:type() == Body and module:type "Body" == Body and #module:global("demo::sun", "uint8") == 16)
        return bodies:totable(), sun:totable(), cuda.buffer(Body, 1):totable(), tostring(bodies:type()), Body.size
      ]],
    })
  end)

  it("in a buffer goes only where it is wanted", function()
    assert.same({
      "floats: argument 1 (float *): the buffer holds Body",
      "demo::step: argument 1 (struct(16) *): the buffer holds Other, and not Body",
      "cannot copy a buffer of Other into one of Body",
      "element 2 (Body): the field 'at' (float[3]) is missing",
    }, {
      run [[
        local bodies, other, floats = cuda.buffer(Body, 2), cuda.buffer(module:type "Other", 1), module:kernel "floats"
        local image = { 0, false, 0, { 0 } }
        assert(step:launch(ONE, bodies, image) and floats:launch(ONE, bodies:as "float") and step:launch(ONE, x, image))
        local plain = cuda.module "struct A { int a; }; struct B { int b; }; __global__ void k(const A *) {}"
        assert(raised(plain:kernel("k").launch, plain:kernel "k", ONE, cuda.buffer(plain:type "B", 1)):find "B, and not A")
        return raised(floats.launch, floats, ONE, bodies), raised(step.launch, step, ONE, other, image),
          raised(bodies.write, bodies, other), raised(bodies.write, bodies, { { 1, { 1, 1, 1 } }, { mass = 1 } })
      ]],
    })
  end)

  it("keeps the buffers in it alive, however they are linked, and is refused once one is closed", function()
    assert.same({
      "1",
      true,
      "follows: argument 1 (struct(16) align(8) *): it leads to a closed buffer, by way of others",
    }, {
      run [[
        local follows, head = module:kernel "follows", false
        for _ = 1, 50 do
          head = assert(cuda.buffer(Node, { { next = head, data = cuda.buffer("int8", 1) } }))
        end
        local ring = cuda.buffer(Node, 2)
        assert(ring:write { { next = ring:view(2, 2), data = false }, { next = ring:view(1, 1), data = false } })
        collectgarbage()
        assert(follows:launch(ONE, head) and follows:launch(ONE, cuda.buffer(Node, { { next = cuda.buffer(Node, 1), data = false } })))
        local second = head:totable()[1].next
        local byte = ("%d"):format(second:tostring():byte())
        second:totable()[1].data:close()
        local step = assert(module:kernel("demo::step"):bind(ONE, ring:as "float", { 0, false, 0, { 0 } }))
        return byte, step() and follows:launch(ONE, ring), raised(follows.launch, follows, ONE, head)
      ]],
    })
  end)
end)

describe("a global that points to a buffer", function()
  it("keeps it alive for the module's kernels, which are refused once it is closed", function()
    local refusal =
      "launch: a global of the module leads to a closed buffer; write another buffer there, or false"
    assert.same({ { 7 }, refusal, refusal, refusal }, {
      test_driver.run [[
        local module = cuda.module "struct V { float *p; }; __constant__ V v; __global__ void k() { *v.p = 1; }"
        local k, stream = module:kernel "k", cuda.stream()
        local bound = k:bind { count = 1, stream = stream }
        local graph = assert(bound() and stream:capture(bound))
        assert(module:global("v"):write { { p = cuda.buffer("float", { 7 }) } })
        collectgarbage()
        assert(k:launch { count = 1 } and bound() and graph:launch())
        local kept = module:global("v"):totable()[1].p
        local values = kept:totable()
        kept:close()
        local first, second, third = raised(k.launch, k, { count = 1 }), raised(bound), raised(graph.launch, graph)
        assert(module:global("v"):fill(0) and bound())
        return values, first, second, third
      ]],
    })
  end)
end)

describe("module:type", function()
  it("takes any of the source's types, used or not", function()
    assert.same({
      "struct Pair(4) { int16 a @0, int16 b @2 }",
      "double",
      "float3",
      "cuda.module: the source has no type 'Bdoy'; did you mean Body?",
    }, {
      run [[return module:type("Pair<short>").declaration, module:type "real", module:type "float3", raised(module.type, module, "Bdoy")]],
    })
  end)

  it("knows the structs of code that was compiled before, and a declaration serves too", function()
    assert.same({ { { a = 1, b = 2 } }, { { 0.5, 3 } } }, {
      test_driver.run [[
        local module = cuda.module(cuda.compile "struct P { int a; char b; }; __global__ void k(P *p) { p->a++; }")
        return cuda.buffer(module:type "P", { { 1, 2 } }):totable(), cuda.buffer("struct(8) { float, int32 }", { { 0.5, 3 } }):totable()
      ]],
    })
  end)
end)
