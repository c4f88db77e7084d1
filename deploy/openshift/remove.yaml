apiVersion: v1
kind: Any
metadata:
  name: any
$patch: delete
