settings    = "{\"region\": \"us-east-1\", \"value\": \"ZZindocument\"}"
connection  = "eu-west-1;postgres://app:ZZbesideregion@db"
handed_over = "ZZhandedover"
marked      = "ZZmarked"
