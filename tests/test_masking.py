"""Secrets go, and what people search by stays. Every key here is made up."""

import random
import string
import uuid

import pytest

from graphrag.labelling.masking import mask

SECRETS = {
    "<email>": [
        "jane.doe+shop@mail.example.co.uk",
        "o'brien@example.ie",
        "JOSÉ@bücher.de",
        "jane%40example.com",
    ],
    "<phone>": [
        *("+1 415 555 2671", "+14155552671", "+44 (0)20 7946 0958", "+49-30-1234567"),
        *("(415) 555-2671", "415-555-2671", "415.555.2671", "1-800-555-0199"),
        *("020 7946 0958", "07700 900123", "06 12 34 56 78", "06.12.34.56.78", "030/1234567"),
        *("010-1234-5678", "138 0013 8000"),
    ],
    "<card>": [
        *("4111 1111 1111 1111", "4111-1111-1111-1111", "5555555555554444", "3782 822463 10005"),
        *("DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432"),
    ],
    "<key>": [
        "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t",
        "sk-" + "abcdefghijklmnopqrstuvwx",
        "sk_live_" + "4eC39HqLyjWDarjtT1zd",
        "ghp_" + "a1" * 18,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "xoxb-" + "1234567890-abcdefghijkl",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl",
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCY3x9Qa1LeKeY",
        "-----BEGIN RSA " + "PRIVATE KEY----- MIIE abc -----END RSA PRIVATE KEY-----",
    ],
}


@pytest.mark.parametrize(
    ("secret", "mark"), [(secret, mark) for mark, each in SECRETS.items() for secret in each]
)
def test_a_secret_goes_wherever_it_stands(secret, mark):
    for sentence in "{}", "why was {} refused?", "it is {}.", 'see "{}", E1101', "请问{}怎么办":
        assert mask(sentence.format(secret)) == sentence.format(mark)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("call me on 4155552671 today", "call me on <phone> today"),
        ("my phone number is 555-0199", "my phone number is <phone>"),
        ("手机号13800138000", "手机号<phone>"),
        ("card 4111 1111 1111 1111 12 27 declined", "card <card> 12 27 declined"),
        ("in 2024 4111111111111111", "in 2024 <card>"),
        ("card number: 4111111111111111", "card number: <card>"),
        ("my password is hunter2!", "my password is <key>"),
        ("password=swordfish&user=x", "password=<key>&user=x"),
        ("api_key: 9f86d081884c7d659a2feaa0c55ad015", "api_key: <key>"),
        ("Bearer 9f86d081884c7d659a2f fails", "Bearer <key> fails"),
        ("postgres://app:s3cr@t@db.example.com/x", "postgres://app:<key>@db.example.com/x"),
    ],
)
def test_the_words_around_it_can_tell(text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        *("error 0x80070005", "E1101", "ORA-00942", "HTTP 503", "ERR_CERT_AUTHORITY_INVALID"),
        *("error -2147024891", "SQLSTATE 42P01", "CVE-2021-44228", "KB5034441", "exit code 137"),
        *("v2.10.3", "10.0.19041.1234", "120.0.6099.109", "192.168.100.1234", "10.0.0.1:8080"),
        *("1.0.0+20130313144700", "5.15.0-1034-aws", "react@18.2.0", "@types/node", "icon@2x.png"),
        *("INC-0012345678", "JIRA-4521", "ticket 4155552671", "#415-555-2671", "order 0123 456789"),
        *("order 112-1234567-1234567", "order 4111111111111111", "4111 1111 1111 1112"),
        *("2024-01-15", "01.02.2024 10:30", "01-02-2024 1030", "2024-01-15T10:30:00+0200"),
        *("1700000000000", "call on 2024-01-15", "1 000 000 000", "0.123456789", "80 443 8080"),
        *("ISBN 978-3-16-148410-0", "git@github.com:org/repo.git", "getty@tty1.service"),
        *("password reset", "my password is incorrect", "password: expired", "password AES256"),
        *("token limit 128000", "key ERR_OSSL_EVP_UNSUPPORTED", "sk-learn-pipeline-tutorial"),
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "request 550e8400-e29b-41d4-a716-446655440000",
        "AbstractSingletonProxyFactoryBean2",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
        "meta-llama/Llama-3-8B-Instruct-Q4_K_M",
        "/usr/lib/x86_64-linux-gnu/libQt5WebEngineCore.so",
    ],
)
def test_what_people_search_by_stays(text):
    assert mask(f"what about {text} now") == f"what about {text} now"


def test_random_keys_go_and_random_ids_stay():
    draw = random.Random(0)
    alphabet = string.ascii_letters + string.digits
    keys = ["".join(draw.choices(alphabet, k=40)) for _ in range(500)]
    assert sum(mask(key) == "<key>" for key in keys) >= 490
    ids = [str(uuid.UUID(int=draw.getrandbits(128))) for _ in range(2000)]
    ids += [f"{draw.getrandbits(160):040x}" for _ in range(500)]
    ids += [".".join(str(draw.randrange(10**n)) for n in (2, 2, 5, 4)) for _ in range(2000)]
    assert [id_ for id_ in ids if mask(id_) != id_] == []
