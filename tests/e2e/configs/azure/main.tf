# The endpoints and credentials come from the environment.
provider "azurerm" {
  features {}
}
