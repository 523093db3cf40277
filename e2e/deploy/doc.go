// Package deploy tests the manifests, the compose file and the Dockerfile
// without a container engine. A real kube-apiserver judges the manifests, and
// each container runs as a process with its own arguments, variables and files.
package deploy
