irdl.dialect @shapes {
  irdl.type @point {
    %f32 = irdl.is f32
    %f64 = irdl.is f64
    %float = irdl.any_of(%f32, %f64)
    irdl.parameters(element: %float)
  }
  irdl.attribute @label {
    %text = irdl.base "#builtin.string"
    irdl.parameters(text: %text)
  }
  irdl.operation @distance {
    %element = irdl.any
    %point = irdl.parametric @shapes::@point<%element>
    irdl.operands(from: %point, to: %point)
    irdl.results(length: %element)
  }
  irdl.operation @path {
    %point = irdl.base @shapes::@point
    %integer = irdl.base "!builtin.integer"
    %any = irdl.any
    %count = irdl.all_of(%integer, %any)
    %label = irdl.base @shapes::@label
    irdl.operands(points: variadic %point, steps: optional %count)
    irdl.results(corners: variadic %point, length: optional %count)
    irdl.attributes {"label" = %label}
  }
  irdl.operation @each {
    %index = irdl.is index
    %body = irdl.region(%index) with size 1
    irdl.regions(body: %body)
  }
}
