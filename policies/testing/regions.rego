# METADATA
# description: A few regions, for the unit tests. policysvc writes the real package from regions.tsv.
package lib.regions

# METADATA
# description: By cloud and region, the short codes that names use for it.
codes := {
	"aws": {"eu-west-1": ["euw1", "ew1"], "us-east-1": ["use1", "ue1"], "us-west-2": ["usw2", "uw2"]},
	"azurerm": {"westeurope": ["weu"]},
}
