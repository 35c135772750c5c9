variable "cluster_token" { type = string }

# The host and its certificate come from the environment.
provider "kubernetes" {
  token = var.cluster_token
}
