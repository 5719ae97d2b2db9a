from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from tidegate.webhooks.certificates import PERIOD, KeyPair, Keyring

HOST = "tidegate-webhook.ops.svc"
START = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def keyring():
    return Keyring.from_files({}).renewed(HOST, START)


def expiry(pair):
    return x509.load_pem_x509_certificate(pair.certificate).not_valid_after_utc


def test_a_keyring_survives_its_secret(keyring):
    assert Keyring.from_files(keyring.to_files()) == keyring


def test_nothing_changes_within_a_period(keyring):
    assert keyring.renewed(HOST, START + PERIOD - timedelta(seconds=1)) is keyring


def test_over_years_old_and_new_replicas_are_always_both_trusted(keyring):
    served = {keyring.current}
    for day in range(0, 2000, 7):
        now = START + timedelta(days=day)
        before, keyring = keyring, keyring.renewed(HOST, now)
        assert keyring.current.certificate in before.trusted
        assert before.current.certificate in keyring.trusted
        assert expiry(before.current) - now > timedelta(days=90)
        served.add(keyring.current)
    assert len(served) == 16


def test_after_a_long_outage_the_certificate_is_fresh(keyring):
    now = START + 10 * PERIOD
    renewed = keyring.renewed(HOST, now)
    assert expiry(renewed.current) > now + 2 * PERIOD
    assert renewed.renewed(HOST, now) is renewed


def test_a_new_service_name_gets_new_certificates(keyring):
    assert keyring.current.certificate not in keyring.renewed("other.ops.svc", START).trusted


@pytest.mark.parametrize("damage", ["garbage", "wrong key"])
def test_a_damaged_pair_gives_way_to_the_next_which_is_already_trusted(keyring, damage):
    key = b"garbage" if damage == "garbage" else keyring.next.key
    damaged = replace(keyring, current=KeyPair(keyring.current.certificate, key))
    assert damaged.renewed(HOST, START).current == keyring.next
