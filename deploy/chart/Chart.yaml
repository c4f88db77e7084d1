apiVersion: v2
name: ferrule
description: A Cluster API infrastructure provider for bare metal
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [cluster-api, bare-metal, metal3, ipam]
annotations:
  licenses: Apache-2.0
