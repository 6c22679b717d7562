---@meta
-- The handles that cuda.kernel, cuda.buffer, cuda.stream and cuda.event return; see docs/kernels.md.

---@class cudacompat.Handle
---@field close fun(self: cudacompat.Handle)
---@field device fun(self: cudacompat.Handle): integer

---@class cudacompat.Context: cudacompat.Handle
---@field synchronize fun(self: cudacompat.Context): true?, string?, string?

---@class cudacompat.Launch
---@field count? integer|integer[] threads in all
---@field cluster? integer|integer[]
---@field cooperative? boolean
---@field grid? integer|integer[]
---@field block? integer|integer[]
---@field shared? integer bytes of dynamic shared memory
---@field stream? cudacompat.Stream

---@class cudacompat.Kernel: cudacompat.Handle
---@field launch fun(self: cudacompat.Kernel, launch: cudacompat.Launch, ...: any): true?, string?, string?
---@field bind fun(self: cudacompat.Kernel, launch: cudacompat.Launch, ...: any): (fun(): true?, string?, string?)?, string?, string?
---@field config fun(self: cudacompat.Kernel, launch: cudacompat.Launch): cudacompat.Launch?, string?, string?
---@field signature fun(self: cudacompat.Kernel): string
---@field attributes fun(self: cudacompat.Kernel): table?, string?, string?
---@field occupancy fun(self: cudacompat.Kernel, launch: cudacompat.Launch): integer?, string?, string?

---@alias cudacompat.OnStream { stream: cudacompat.Stream }

---@class cudacompat.Graph: cudacompat.Handle
---@field launch fun(self: cudacompat.Graph, stream?: cudacompat.Stream): true?, string?, string?

---@class cudacompat.Buffer: cudacompat.Handle
---@operator len: integer
---@field type fun(self: cudacompat.Buffer): string|cudacompat.StructType
---@field pointer fun(self: cudacompat.Buffer): lightuserdata
---@field view fun(self: cudacompat.Buffer, first?: integer, last?: integer): cudacompat.Buffer
---@field totable fun(self: cudacompat.Buffer, first?: integer, last?: integer): table?, string?, string?
---@field tostring fun(self: cudacompat.Buffer, first?: integer, last?: integer): string?, string?, string?
---@field write fun(self: cudacompat.Buffer, from: table|string|cudacompat.Buffer, first?: integer, options?: cudacompat.OnStream): true?, string?, string?
---@field fill fun(self: cudacompat.Buffer, value: any, first?: integer, last?: integer, options?: cudacompat.OnStream): true?, string?, string?
---@field as fun(self: cudacompat.Buffer, type: string|cudacompat.StructType): cudacompat.Buffer

---@class cudacompat.Stream: cudacompat.Handle
---@field synchronize fun(self: cudacompat.Stream): true?, string?, string?
---@field done fun(self: cudacompat.Stream): boolean?, string?, string?
---@field pointer fun(self: cudacompat.Stream): lightuserdata
---@field capture fun(self: cudacompat.Stream, queue: fun()): cudacompat.Graph?, string?, string?
---@field wait fun(self: cudacompat.Stream, event: cudacompat.Event): true?, string?, string?

---@class cudacompat.Event: cudacompat.Handle
---@field record fun(self: cudacompat.Event, stream?: cudacompat.Stream): true?, string?, string?
---@field synchronize fun(self: cudacompat.Event): true?, string?, string?
---@field done fun(self: cudacompat.Event): boolean?, string?, string?
---@field elapsed fun(self: cudacompat.Event, later: cudacompat.Event): number?, string?, string?
