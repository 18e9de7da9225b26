standby_has_own_key = false
