# `go generate` runs this. The contract is all that the server takes from Ferrule.
version: v2
clean: true
inputs:
  - directory: ../../proto
    paths: [../../proto/ferrule/ipam]
managed:
  enabled: true
  override:
    - {file_option: go_package_prefix, value: ferrule.io/ipam-go/gen}
plugins:
  - {local: [go, tool, protoc-gen-go], out: gen, opt: paths=source_relative}
  - {local: [go, tool, protoc-gen-go-grpc], out: gen, opt: paths=source_relative}
