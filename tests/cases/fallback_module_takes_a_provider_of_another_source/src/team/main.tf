resource "github_team" "this" {
  name = "writers"
}
