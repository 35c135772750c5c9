provider "aws" {
  # One attempt, so that throttling and server errors surface. 0 would not turn retries off.
  max_retries                 = 1
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}
