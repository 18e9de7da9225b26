from tests.helm.chart import CHART, EXAMPLES, helm
from tests.helm.cluster import running_cluster
from tests.support.service import wait_until

# Stands in for the Prometheus Operator's definition, and checks no field.
SERVICE_MONITORS = {
    "metadata": {"name": "servicemonitors.monitoring.coreos.com"},
    "spec": {
        "group": "monitoring.coreos.com",
        "scope": "Namespaced",
        "names": {"kind": "ServiceMonitor", "plural": "servicemonitors"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


def test_a_real_api_server_takes_every_example_under_restricted_pod_security(tmp_path):
    """One test, so that parallel test processes do not each start an API server."""
    with running_cluster(tmp_path) as cluster:
        cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", SERVICE_MONITORS)
        wait_until(lambda: cluster.serves("/apis/monitoring.coreos.com/v1/servicemonitors"), "ServiceMonitors")
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.create("/api/v1/namespaces", {"metadata": {"name": "policy", "labels": labels}})

        def release(*arguments, **options):
            done = helm(*arguments, "--namespace", "policy", kubeconfig=cluster.kubeconfig, **options)
            assert (done.returncode, done.stderr) == (0, "")

        def admit_pod(**changes):
            deployment = cluster.request("GET", "/apis/apps/v1/namespaces/policy/deployments/policysvc").json()
            pod = {"metadata": {"name": "pod"}, "spec": deployment["spec"]["template"]["spec"] | changes}
            return cluster.request("POST", "/api/v1/namespaces/policy/pods?dryRun=All", pod)

        release("install", "policysvc", CHART)
        # Each upgrade also moves between SQLite and PostgreSQL, whose rollout strategies differ.
        for example in EXAMPLES:
            release("upgrade", "policysvc", CHART, example=example)
            assert (response := admit_pod()).status_code == 201, response.text

        assert "violates PodSecurity" in admit_pod(securityContext={}).text

        release("uninstall", "policysvc")
        claim = cluster.request("GET", "/api/v1/namespaces/policy/persistentvolumeclaims/policysvc-data").json()
        assert "deletionTimestamp" not in claim["metadata"]
