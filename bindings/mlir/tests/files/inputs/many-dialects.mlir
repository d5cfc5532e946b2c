// Ops that Terrace does not know, and ops that it knows in a narrower form.
#identity = affine_map<(i) -> (i)>
#sparse = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
module attributes {gpu.container_module} {
  func.func @tensors(%a: tensor<8xf32>, %s: tensor<4x4xf32, #sparse>) -> (tensor<8xf32>, index) {
    %empty = tensor.empty() : tensor<8xf32>
    %squares = linalg.generic {indexing_maps = [#identity, #identity], iterator_types = ["parallel"]}
        ins(%a : tensor<8xf32>) outs(%empty : tensor<8xf32>) {
    ^bb0(%x: f32, %old: f32):
      %y = arith.mulf %x, %x fastmath<fast> : f32
      linalg.yield %y : f32
    } -> tensor<8xf32>
    %sum = arith.addf %squares, %a : tensor<8xf32>
    %root = math.sqrt %sum : tensor<8xf32>
    %magnitude = tosa.abs %root : (tensor<8xf32>) -> tensor<8xf32>
    %copied = scf.forall (%i) in (8) shared_outs(%out = %empty) -> tensor<8xf32> {
      %one = tensor.extract_slice %magnitude[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
      }
    }
    %count = sparse_tensor.number_of_entries %s : tensor<4x4xf32, #sparse>
    return %copied, %count : tensor<8xf32>, index
  }

  func.func @vectors(%m: memref<?xf32>, %i: index, %z: complex<f32>) -> (f32, vector<[4]xi1>, f16) {
    %pad = complex.abs %z : complex<f32>
    %v = vector.transfer_read %m[%i], %pad : memref<?xf32>, vector<4xf32>
    %dot = vector.contract {
      indexing_maps = [#identity, #identity, affine_map<(i) -> ()>], iterator_types = ["reduction"]
    } %v, %v, %pad : vector<4xf32>, vector<4xf32> into f32
    vector.print %dot : f32
    %next = index.add %i, %i
    %mask = vector.create_mask %next : vector<[4]xi1>
    %half = arith.truncf %dot toward_zero : f32 to f16
    return %dot, %mask, %half : f32, vector<[4]xi1>, f16
  }

  llvm.mlir.global internal constant @greeting("hello\00")
  llvm.func @low(%p: !llvm.ptr, %c: i1) -> !llvm.struct<(i32, ptr)> {
    %zero = llvm.mlir.zero : !llvm.struct<(i32, ptr)>
    %address = llvm.mlir.addressof @greeting : !llvm.ptr
    llvm.cond_br %c, ^done(%p : !llvm.ptr), ^done(%address : !llvm.ptr)
  ^done(%q: !llvm.ptr):
    %pair = llvm.insertvalue %q, %zero[1] : !llvm.struct<(i32, ptr)>
    llvm.return %pair : !llvm.struct<(i32, ptr)>
  }

  gpu.module @kernels {
    func.func private @value() -> f32 {
      %one = arith.constant 1.0 : f32
      return %one : f32
    }
    gpu.func @fill(%m: memref<8xf32>) kernel {
      %i = gpu.thread_id x
      %x = func.call @value() : () -> f32
      %two = arith.constant 2.0 : f32
      %y = arith.addf %x, %two : f32
      memref.store %y, %m[%i] : memref<8xf32>
      gpu.return
    }
  }
  func.func @launch(%m: memref<8xf32>) {
    %one = arith.constant 1 : index
    gpu.launch_func @kernels::@fill blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%m : memref<8xf32>)
    return
  }
}
