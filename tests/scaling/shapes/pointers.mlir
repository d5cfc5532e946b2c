// A pointer that is advanced again and again.
// FULL SIZE: 33000
func.func @pointers(%p0: !cfg.ptr, %other: !cfg.ptr, %step: index) {
// REPEAT
  %p$j = cfg.ptr_add %p$i, %step
  %l$i = cfg.load %other : i32
  cfg.store %l$i, %p$j : i32
// END
  return
}
