# Everything `make` needs. It is installed into .tools/, which git ignores.
name: unstick
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - python=3.12
  - uv
  - nodejs=22
  - openssl
  - opentofu=1.11.5
  - terraform=1.15.5
  - terragrunt=1.0.6
  - terraform-provider-aws=6.46.0
  - terraform-provider-azurerm=4.74.0
  - terraform-provider-google=7.33.0
  - terraform-provider-kubernetes=3.1.0
  - terraform-provider-local=2.9.0
  - terraform-provider-null=3.3.0
  - terraform-provider-oci=8.3.0
  - terraform-provider-restapi=3.0.0
