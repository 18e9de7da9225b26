apiVersion: v2
name: policysvc
description: A policy service for Terraform run tasks, with OPA as a sidecar
type: application
version: 0.2.0
appVersion: 0.2.0
# OPA is a native sidecar, so that it outlives the service's drain.
kubeVersion: ">=1.29.0-0"
keywords: [terraform, run-task, opa, policy]
