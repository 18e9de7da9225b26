from tests.cli.test_check import example, policysvc


def test_a_service_that_ends_with_the_run_offers_no_approval():
    code, output, _ = policysvc("simulate", *example("cluster-aliases-swapped"))
    assert (code, "resource_region_mismatch: " in output, "approve" in output) == (1, True, False)
