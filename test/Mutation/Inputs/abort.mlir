func.func private @sluice.external.abort()

func.func @main() {
  call @sluice.external.abort() : () -> ()
  return
}
