"""What the chart renders, and what it refuses."""

import json
import re
import subprocess

import pytest
import yaml

from pipeline.diagnosis.thresholds import Thresholds
from pipeline.kafka.topics import Topics
from pipeline.settings import Settings, variable
from pipeline.shippers.fields import FIELDS
from tests.kafka.site import documented_acls
from tests.support.kubernetes import CHART, EVERY_OPTION, Chart, example
from tests.support.needs import ROOT, program

VALUES = yaml.safe_load((CHART / "values.yaml").read_text())
SCHEMA = json.loads((CHART / "values.schema.json").read_text())
RULES = yaml.safe_load((CHART / "files" / "rules.yml").read_text())["groups"]
TLS = {"kafka": {"tls": {"enabled": True, "existingSecret": "ca"}}}
ALERTS = {"alerts": {"enabled": True}}


def at(path, value):
    name, _, rest = path.partition(".")
    return {name: at(rest, value) if rest else value}


def camel(name):
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def login(kind, **more):
    return at("kafka.auth", {"type": kind, "existingSecret": "login"} | more)


@pytest.fixture
def chart(tmp_path):
    return Chart(tmp_path)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return Chart(tmp_path_factory.mktemp("helm")).render(example("strimzi"), EVERY_OPTION)


@pytest.fixture
def settings_of(tmp_path, monkeypatch):
    """The worker's own reading of a container's variables. Each file holds its Secret and key."""

    def read(manifests, kind):
        files = manifests.secret_files(kind)
        with monkeypatch.context() as patch:
            for name, value in manifests.variables(kind).items():
                assert name in map(variable, Settings.model_fields)
                if name.endswith("_FILE"):
                    (tmp_path / name).write_text("/".join(files[value]))
                patch.setenv(name, str(tmp_path / name) if name.endswith("_FILE") else value)
            return Settings.given()

    return read


def test_it_lints(chart):
    values = example("strimzi"), example("kube-prometheus-stack"), EVERY_OPTION
    done = chart.helm("lint", "--strict", values=values)
    assert done.returncode == 0, done.stdout


def test_the_defaults_need_no_operator_and_match_the_workers(chart, settings_of):
    manifests = chart.render()
    kinds = {found["kind"] for found in manifests}
    assert kinds == {"ConfigMap", "Deployment", "PodDisruptionBudget", "Service"}
    expected = Settings(brokers="kafka:9092", metrics_host="0.0.0.0")
    assert settings_of(manifests, "Deployment") == expected
    version = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert manifests.container("Deployment")["image"] == f"gcstream:{version[1]}"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (at("replica", 1), "replica"),
        (at("kafka.auth.password", "secret"), "password"),
        (at("image.repository", "registry.example.com:5000/gcstream:1"), "image.repository"),
        (at("serviceMonitor.interval", "5m"), "serviceMonitor.interval"),
        (at("kafka.brokers", []), "kafka.brokers"),
        (at("kafka.brokers", ["kafka"]), "kafka.brokers"),
        (at("kafka.brokers", ["kafka:65536"]), "kafka.brokers"),
        (at("settings.fields", "app=team,service=name"), 'settings.fields has "service=name"'),
        (at("settings.fields", "app"), "settings.fields"),
        (at("settings.fitnessWeights", "1,1"), "settings.fitnessWeights"),
        (at("settings.fitnessWeights", "1,-1,1"), "settings.fitnessWeights"),
        (at("kafka.auth.type", "GSSAPI"), "kafka.auth.type"),
        (at("settings.partitions", 0), "settings.partitions"),
        (at("settings.namespace", "a b"), "settings.namespace"),
        (at("settings.windowSecs", 5), "windowSecs"),
        (at("alerts.thresholds.loadWarningPercent", "1) or vector(2"), "loadWarningPercent"),
        (at("alerts.thresholds.load", 5), "load"),
        (at("settings.thresholds", "repeats=4, long_pause_secs=2"), 'name "long_pause_secs"'),
        (at("settings.thresholds", "repeats"), "above 0 for repeats"),
        (at("settings.thresholds", "hung_seconds=30s"), "above 0 for hung_seconds"),
        (at("settings.thresholds", "load_percent=30"), "at most alerts.thresholds.loadCritical"),
        (at("settings.thresholds", "critical_load_percent=50"), "critical_load_percent at most"),
        (at("settings.thresholds", "leak_critical_seconds=600"), "leak_critical_seconds at least"),
        (at("alerts.runbookBaseUrl", "https://wiki.example.com/{{ $value }}"), "runbookBaseUrl"),
        (at("schemaRegistry.url", "https://me:secret@registry.example.com"), "schemaRegistry.url"),
        (at("replicas", 5), "replicas is more than settings.partitions"),
        (at("keda", {"enabled": True, "maxReplicas": 5}), "keda.maxReplicas"),
        (at("keda", {"enabled": True, "minReplicas": 5}), "keda.minReplicas"),
        (at("kafka.tls.existingSecret", "ca"), "needs kafka.tls.enabled"),
        (login("mTLS"), "needs kafka.tls.enabled"),
        (login("PLAIN"), "needs kafka.auth.username"),
        (login("PLAIN", username="me", existingSecret=""), "needs kafka.auth.existingSecret"),
        (login("none"), "kafka.auth.existingSecret is set"),
        (
            login("PLAIN", username="me") | at("filebeat.auth.username", "other"),
            "needs filebeat.auth.existingSecret",
        ),
        (at("settings.sinkFormat", "confluent"), "schemaRegistry.url"),
        (
            at("schemaRegistry", {"url": "http://registry", "username": "me"}),
            "schemaRegistry.existingSecret",
        ),
    ],
)
def test_a_bad_value_is_refused_by_name(chart, values, named):
    done = chart.helm("template", values=[values])
    assert done.returncode != 0
    assert named in done.stderr.replace("/", ".")  # Helm 4 writes a value's path with slashes


def test_the_names_of_fields_and_topics_are_the_workers(chart):
    refusal = chart.helm("template", values=[at("settings.fields", "?")]).stderr
    assert f"a name of: {', '.join(FIELDS)}." in refusal
    for own in Topics(Settings()).all()[1:]:
        refusal = chart.helm("template", values=[at("settings.logsTopic", own.name)]).stderr
        assert "can't be their input" in refusal


def test_every_value_is_explained_and_every_section_is_closed():
    lines = (CHART / "values.yaml").read_text().splitlines()

    def check(node, schema):
        assert schema["additionalProperties"] is False
        for key, value in node.value:
            assert lines[key.start_mark.line - 1].lstrip().startswith("#"), key.value
            if "properties" in (inner := schema["properties"][key.value]):
                check(value, inner)

    check(yaml.compose("\n".join(lines)), SCHEMA)


def test_every_setting_can_be_given(chart, settings_of):
    given = {
        "namespace": "1e3",
        "partitions": 12,
        "logs_topic": "true",
        "profiler_prefix": "p.",
        "fields": 'app=$(GCSTREAM_BROKERS),role={{ .Release.Name }}: "$$"\n# x',
        "replication_factor": 3,
        "session_timeout": 7.5,
        "watchdog_seconds": 90,
        "log_level": "debug",
        "window_seconds": 30,
        "max_series": 20_000_000,
        "thresholds": "load_percent=5,repeats=4",
        "experiment_seconds": 2_592_000,
        "fitness_percentile": 99.9,
        "fitness_weights": "2,1,1",
        "sink_format": "confluent",
    }
    others = "brokers|create_topics|security_protocol|(metrics|sasl|ssl|schema_registry)_.*"
    assert given.keys() == {n for n in Settings.model_fields if not re.fullmatch(others, n)}
    registry = {
        "url": "https://r",
        "username": "me",
        "existingSecret": "r",
        "existingCaSecret": "c",
    }
    values = {"settings": {camel(n): v for n, v in given.items()}, "schemaRegistry": registry}
    manifests = chart.render(values, at("topicJob.enabled", True))
    for kind in ("Deployment", "Job"):
        settings = settings_of(manifests, kind)
        assert {name: getattr(settings, name) for name in given} == given
        assert settings.schema_registry_password.get_secret_value() == "r/password"
        assert settings.schema_registry_ca_file.read_text() == "c/ca.crt"


@pytest.mark.parametrize("release", ["1e3", "gc.prod", "a" * 44 + ".b"])
def test_any_release_name_makes_a_service_name(chart, release):
    service = chart.render(release=release).one("Service")
    assert re.fullmatch("[a-z][a-z0-9-]{,62}", service["metadata"]["name"])


def test_workers_call_critical_whatever_pages(chart, settings_of):
    def thresholds(load, leak, own):
        paging = {"loadCriticalPercent": load, "heapExhaustionCriticalSeconds": leak}
        manifests = chart.render(at("alerts.thresholds", paging), at("settings.thresholds", own))
        return Thresholds.parse(settings_of(manifests, "Deployment").thresholds)

    assert thresholds(7.5, 7200, "repeats=4") == Thresholds(
        load_percent=7.5, critical_load_percent=7.5, leak_critical_seconds=7200, repeats=4
    )
    assert thresholds(Thresholds().load_percent, 60, "leak_critical_seconds=90") == Thresholds(
        critical_load_percent=Thresholds().load_percent, leak_critical_seconds=90
    )


def test_each_role_gets_its_own_strimzi_user(full, settings_of):
    for kind, user in (("Deployment", "gcstream"), ("Job", "gcstream-topics")):
        settings = settings_of(full, kind)
        assert (settings.security_protocol, settings.sasl_username) == ("SASL_SSL", user)
        assert settings.sasl_password.get_secret_value() == f"{user}/password"
        assert settings.ssl_ca_file.read_text() == "my-cluster-cluster-ca-cert/ca.crt"
        assert not settings.create_topics
    assert full.variables("DaemonSet")["KAFKA_USERNAME"] == '"gcstream-filebeat"'


@pytest.mark.parametrize(
    ("user", "role"),
    [("gcstream", "worker"), ("gcstream-topics", "operator"), ("gcstream-filebeat", "shipper")],
)
def test_the_strimzi_users_have_the_documented_acls(user, role):
    users = yaml.safe_load_all((CHART / "examples" / "strimzi-users.yaml").read_text())
    (granted,) = (
        u["spec"]["authorization"]["acls"] for u in users if u["metadata"]["name"] == user
    )

    def covers(rule, acl):
        resource = rule["resource"]
        name = re.escape(resource["name"]) + (".*" if resource["patternType"] == "prefix" else "")
        kind = resource["type"].replace("Id", " id")
        fits = kind == acl.resource and re.fullmatch(name, acl.name)
        return fits and acl.operation in rule["operations"]

    assert (needed := documented_acls(role))
    assert [acl for acl in needed if not any(covers(rule, acl) for rule in granted)] == []


@pytest.mark.parametrize(
    ("values", "protocol", "keda", "filebeat"),
    [
        ([], "PLAINTEXT", "disable none", ""),
        ([at("kafka.tls.enabled", True)], "SSL", "enable none", "ssl.enabled"),
        (
            [TLS, login("mTLS")],
            "SSL",
            "enable none ca cert key",
            "ssl.certificate ssl.certificate_authorities ssl.enabled ssl.key",
        ),
        (
            [login("PLAIN", username="$ConnectionString")],
            "SASL_PLAINTEXT",
            "disable plaintext password username",
            "password sasl.mechanism username",
        ),
    ],
)
def test_all_clients_log_in_alike(chart, settings_of, values, protocol, keda, filebeat):
    manifests = chart.render(*values, EVERY_OPTION)
    assert settings_of(manifests, "Deployment").security_protocol == protocol
    assert settings_of(manifests, "Job") == settings_of(manifests, "Deployment")

    (trigger,) = manifests.one("ScaledObject")["spec"]["triggers"]
    logins = manifests.all("TriggerAuthentication")
    parameters = [ref["parameter"] for a in logins for refs in a["spec"].values() for ref in refs]
    assert [trigger["metadata"]["tls"], trigger["metadata"]["sasl"], *parameters] == keda.split()
    assert ("authenticationRef" in trigger) == bool(logins)

    config = manifests.one("ConfigMap", "filebeat")["data"]["filebeat.yml"]
    output = yaml.safe_load(config)["output.kafka"]
    assert sorted(key for key in output if re.match("ssl|sasl|user|pass", key)) == filebeat.split()
    assert set(re.findall(r"/etc/\S+", config)) <= manifests.secret_files("DaemonSet").keys()
    defined = {entry["name"] for entry in manifests.container("DaemonSet")["env"]}
    assert set(re.findall(r"\$\{([A-Z_]+)", config)) <= defined


def test_the_chart_knows_just_the_workers_thresholds(chart, settings_of):
    names = Thresholds.__struct_fields__
    refusal = chart.helm("template", values=[at("settings.thresholds", "other=1")]).stderr
    assert f"Use one of: {', '.join(names)}." in refusal
    manifests = chart.render(
        at("settings.thresholds", "".join(f" {n} = 1.5 ," for n in names)),
        at("alerts.thresholds.heapExhaustionCriticalSeconds", 1),
    )
    given = settings_of(manifests, "Deployment").thresholds
    assert Thresholds.parse(given) == Thresholds(**dict.fromkeys(names, 1.5))


def test_the_workers_are_told_how_long_a_dead_jvm_pages(chart, settings_of):
    assert VALUES["alerts"]["troubleSeconds"] == Thresholds().trouble_seconds
    manifests = chart.render(at("alerts.troubleSeconds", 86_400))
    given = settings_of(manifests, "Deployment").thresholds
    assert Thresholds.parse(given) == Thresholds(trouble_seconds=86_400)


def test_the_daemonset_runs_the_published_configuration(chart):
    manifests = chart.render(at("filebeat.enabled", True), at("settings.namespace", "gc2"))
    expected = yaml.safe_load((ROOT / "deploy" / "filebeat" / "kubernetes.yml").read_text())
    expected["output.kafka"] |= {"hosts": ["kafka:9092"], "topic": "gc2-logs"}
    config = manifests.one("ConfigMap", "filebeat")["data"]["filebeat.yml"]
    assert yaml.safe_load(config) == expected


def test_pods_roll_when_their_configuration_changes(chart, full):
    changed = chart.render(example("strimzi"), EVERY_OPTION, at("settings.logsTopic", "other"))
    for kind in ("Deployment", "DaemonSet"):
        assert changed.one(kind)["spec"]["template"] != full.one(kind)["spec"]["template"]


def test_workers_get_nothing_from_the_cluster_and_write_nothing(full):
    for kind in ("Deployment", "Job"):
        pod = full.pod(kind)
        assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
        assert full.container(kind)["securityContext"]["readOnlyRootFilesystem"]
        assert all(mount["readOnly"] for mount in full.container(kind)["volumeMounts"])


def test_selectors_find_the_workers_alone_even_when_unready(chart):
    manifests = chart.render(EVERY_OPTION, at("podLabels", {"app.kubernetes.io/name": "mine"}))
    service = manifests.one("Service")
    pods = {
        kind: manifests.one(kind)["spec"]["template"]["metadata"]["labels"]
        for kind in ("Deployment", "Job", "DaemonSet")
    }
    for selector in (
        service["spec"]["selector"],
        manifests.one("PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        manifests.one("NetworkPolicy")["spec"]["podSelector"]["matchLabels"],
    ):
        assert [k for k, labels in pods.items() if selector.items() <= labels.items()] == [
            "Deployment"
        ]
    monitor, labels = manifests.one("ServiceMonitor")["spec"], service["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert service["spec"]["publishNotReadyAddresses"]
    scraping = yaml.safe_load((ROOT / "deploy" / "prometheus" / "prometheus.yml").read_text())
    assert labels[monitor["jobLabel"]] in [job["job_name"] for job in scraping["scrape_configs"]]


def test_keda_owns_the_replicas_up_to_the_partitions(chart):
    manifests = chart.render(at("keda.enabled", True), at("settings.partitions", 12))
    deployment, scaled = manifests.one("Deployment"), manifests.one("ScaledObject")["spec"]
    assert "replicas" not in deployment["spec"]
    assert scaled["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert (scaled["minReplicaCount"], scaled["maxReplicaCount"]) == (1, 12)


@pytest.mark.parametrize(("url", "port"), [("https://r/a:1", 443), ("http://r:8081/", 8081)])
def test_the_network_policy_opens_the_ports_in_use(chart, url, port):
    brokers = at("kafka.brokers", ["a:9093", "b:9093", "[::1]:9094"])
    manifests = chart.render(brokers, at("schemaRegistry.url", url), EVERY_OPTION)
    egress = manifests.one("NetworkPolicy")["spec"]["egress"]
    assert [p["port"] for rule in egress for p in rule["ports"]] == [53, 53, 9093, 9094, port]


def test_rules_and_dashboards_are_the_shared_files(full):
    assert full.one("PrometheusRule")["spec"]["groups"] == RULES
    shipped = {k: v for m in full.all("ConfigMap", "dashboard") for k, v in m["data"].items()}
    assert shipped == {p.name: p.read_text() for p in (CHART / "files" / "dashboards").iterdir()}


def test_every_threshold_is_a_value(chart, tmp_path):
    names = [
        camel(rule["record"].removeprefix("gcstream:threshold:")) for rule in RULES[0]["rules"]
    ]
    assert list(VALUES["alerts"]["thresholds"]) == names
    given = {name: index + 0.5 for index, name in enumerate(names)}
    values = {"thresholds": given, "runbookBaseUrl": "https://git.example.com/gcstream/"}
    spec = chart.render(ALERTS, {"alerts": values}).one("PrometheusRule")["spec"]
    expressions = [rule["expr"] for rule in spec["groups"][0]["rules"]]
    assert expressions == [f"vector({number})" for number in given.values()]

    links = [
        r["annotations"]["runbook_url"] for g in spec["groups"] for r in g["rules"] if "alert" in r
    ]
    pages = {link.removeprefix(values["runbookBaseUrl"]).partition("#")[0] for link in links}
    assert all(link.startswith("https://") for link in links)
    assert pages == {"docs/runbooks.md"}
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(spec))
    subprocess.run([program("promtool"), "check", "rules", tmp_path / "rules.yml"], check=True)
