import random
import string

import pytest

from app.text.secrets import MASK, masked, secret_in

_chance = random.Random(1)


def made_up(length, characters=string.ascii_letters + string.digits):
    return "".join(_chance.choices(characters, k=length))


def hexadecimal(length):
    return made_up(length, "0123456789abcdef")


PASSWORD = "Hunter2024x"
SECRETS = [
    *[
        (form, PASSWORD)
        for form in (
            "the password is: @",
            "**Password:** @",
            "**Password**: `@`",
            "| Password | @ |",
            "Password (staging):\n@",
            "The password for the guest wifi is @, by the way.",
            "I changed my password to @.",
            "<password>@</password>",
            "Server=db;Pwd=@;Database=shop",
            "mysql --password @ shop",
            "CREATE ROLE ana PASSWORD '@';",
            "dbPassword: @",
            "SECRET_KEY=@",
            "client_secret => '@'",
            "curl -s -u ana:@ localhost",
            "Mein Passwort ist @",
            "我的密码是@。",
            'İİ {\\"password\\": \\"@\\"}',
        )
    ],
    ("DB_PASSWORD=@", "swordfish"),
    ("DB_PASS=@", "p@ss(w0rd"),
    ('{"password": "@", "user": "ana"}', "open sesame"),
    ("SECRET_KEY = '@'", "django-insecure-k#v(x=w!m"),
    ("my wifi password is @", "sunshine"),
    ("My passphrase is @. Keep it.", "purple monkey dishwasher"),
    ("my PIN is @", "4411"),
    ("redis://:@\0cache", "secret"),
    ("postgres://app:@\0db/shop", "p@ss:1"),
    ("Authorization: Basic @", "YW5hOnNlc2FtZQ=="),
    ("Try @ for Gemini.", "AQ." + made_up(50)),
    ("Try @.", "vendor_" + made_up(40)),
    ("Try @.", "vendor_v1_" + hexadecimal(64)),
    ("Post to https:@", "//hooks.example.com/services/" + made_up(60)),
    ("VENDOR_TOKEN=@", hexadecimal(700)),
    ("card @", "4111 1111 1111 1111"),
]
HARMLESS = [
    "My password is too weak, and the old password is expired.",
    "The password is incorrect. I typed my password 3 times.",
    "password: required",
    "def login(password: str, token: Token2): return check(password=password)",
    "password = request.form['password1']",
    "DB_PASSWORD=${DB_PASSWORD} API_KEY=<your key> TOKEN=$TOKEN",
    '{"password": "Password is required", "max_tokens": 4096, "key": "user_12345678"}',
    'input("Password: ") + "x"',
    "The secret is patience. The key is 2 eggs. My boarding pass is AB1234567890.",
    "The spin is 1200, and the bypass: A1234567890",
    "postgres://user:password@host and http://localhost:8080?to=ana@example.com",
    "Authorization: Bearer YOUR_TOKEN",
    "Order 1234 5678 9012 3456 is late",
    "AbstractSingletonProxyFactoryBean2Test and test_utf8_to_base64_with_3_retries_v2",
    f"{hexadecimal(40)} 0x{hexadecimal(40)} 3f2b8c1e-7a4d-4e9b-b1c6-5d8e2f7a9c30",
    f"pi_{made_up(24)}, my order is ord_{hexadecimal(32)}, main.{hexadecimal(32)}.js",
    f"https://docs.example.com/document/d/{made_up(44)}/edit",
]


@pytest.mark.parametrize(("form", "secret"), SECRETS, ids=[form for form, _ in SECRETS])
def test_a_secret_is_masked_and_nothing_around_it(form, secret):
    text, wanted = (form.replace("@", each).replace("\0", "@") for each in (secret, MASK))
    assert masked(text) == wanted
    assert (masked(wanted), secret_in(wanted)) == (wanted, None)


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_talk_of_secrets_code_and_identifiers_stay(text):
    assert masked(text) == text


def test_a_loose_sign_refuses_no_note():
    assert secret_in(f"my wifi password is sunshine, and the file is {made_up(40)}") is None
    assert secret_in(f"**Password:** {PASSWORD}") == "a password or secret"
