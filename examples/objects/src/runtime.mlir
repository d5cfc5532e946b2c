// What lowered programs call. `lower-objects` adds these to a module that has no symbols of their names.
func.func private @malloc(index) -> !cfg.ptr
func.func private @free(!cfg.ptr)

func.func private @objects.count(%class: i64, %payload: i64, %change: i64) {
  %zero = arith.constant 0 : i64
  %first_instance = arith.constant 2 : i64
  cfg.cmpi_br sge, %class, %first_instance : i64, ^instance, ^done
^instance:
  %address = arith.index_cast %payload : i64 to index
  %pointer = cfg.int_to_ptr %address
  %count = cfg.load %pointer : i64
  cfg.cmpi_br ne, %count, %zero : i64, ^counted, ^done
^counted:
  %new = arith.addi %count, %change : i64
  cfg.store %new, %pointer : i64
  cfg.cmpi_br eq, %new, %zero : i64, ^last, ^done
^last:
  cfg.call @free(%pointer) : (!cfg.ptr) -> ()
  cfg.br ^done
^done:
  return
}
