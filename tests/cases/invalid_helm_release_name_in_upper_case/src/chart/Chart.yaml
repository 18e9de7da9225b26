apiVersion: v2
name: empty
version: 1.0.0
