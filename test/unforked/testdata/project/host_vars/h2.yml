age: 0
