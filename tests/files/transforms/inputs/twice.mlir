irdl.dialect @my {
  irdl.operation @twice {
    %type = irdl.is i32
    irdl.operands(input: %type)
    irdl.results(output: %type)
  }
}
