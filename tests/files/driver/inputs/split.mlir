func.func private @first()

// -----

// expected-error @below {{there is no op}}
// expected-error @below {{never said}}
broken

// -----

func.func private @twice() // expected-note {{the first definition}}
func.func private @twice()
// expected-error @above {{redefinition}}

// -----

also_broken

// -----

// expected-error @somewhere {{text}}
