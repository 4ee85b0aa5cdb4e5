import Whip.Driver.Serve

/-! The executable that the Rust kernels are compared with. -/

def main : IO Unit := Whip.serve
