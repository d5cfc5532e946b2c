module {
  irdl.dialect @shapes {
    irdl.type @point {
      %0 = irdl.is f32
      %1 = irdl.is f64
      %2 = irdl.any_of(%0, %1)
      irdl.parameters(element: %2)
    }
    irdl.attribute @label {
      %0 = irdl.base "#builtin.string"
      irdl.parameters(text: %0)
    }
    irdl.operation @distance {
      %0 = irdl.any
      %1 = irdl.parametric @shapes::@point<%0>
      irdl.operands(from: %1, to: %1)
      irdl.results(length: %0)
    }
    irdl.operation @path {
      %0 = irdl.base @shapes::@point
      %1 = irdl.base "!builtin.integer"
      %2 = irdl.any
      %3 = irdl.all_of(%1, %2)
      %4 = irdl.base @shapes::@label
      irdl.operands(points: variadic %0, steps: optional %3)
      irdl.results(corners: variadic %0, length: optional %3)
      irdl.attributes {"label" = %4}
    }
    irdl.operation @each {
      %0 = irdl.is index
      %1 = irdl.region(%0) with size 1
      irdl.regions(body: %1)
    }
  }
}
