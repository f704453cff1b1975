import pytest
from playwright.sync_api import expect

from tests.harness.data import make_staff
from tests.harness.logins import PASSWORD, code_of, with_password

pytestmark = pytest.mark.any_database
DEVICE = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


def give_password(page, site):
    page.context.clear_cookies()
    page.goto(f"{site}/admin/security/")
    page.fill("[name=username]", "ann")
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")


def give_code(page, code):
    page.fill("[name=code]", code)
    page.keyboard.press("Enter")


def test_a_passkey_from_its_making_to_its_loss(open_as, install):
    ann, page = with_password("Viewer"), open_as(None)
    by_name = install.url.replace("127.0.0.1", "localhost")
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": DEVICE})
    use_passkey = page.get_by_role("button", name="Use a passkey")

    def try_passkey_alone():
        page.context.clear_cookies()
        page.goto(f"{by_name}/admin/security/")
        use_passkey.click()

    give_password(page, by_name)
    page.get_by_role("link", name="Add a passkey").click()
    page.wait_for_url("**/passkey/")  # and for its script
    page.fill("[name=name]", "Laptop")
    page.get_by_role("button", name="Add a passkey").dblclick()
    recovery = page.locator(".tc-codes li").first.inner_text()

    give_password(page, by_name)
    page.wait_for_url("**/second-factor/")
    use_passkey.click()
    expect(page.locator("#passkeys").get_by_text("Laptop")).to_have_count(1)

    try_passkey_alone()
    expect(page.locator("#passkeys")).to_contain_text("Laptop")

    give_password(page, install.url)
    page.wait_for_url("**/second-factor/")
    expect(page.get_by_text("cannot work on an IP address")).to_be_visible()
    with page.expect_navigation():
        give_code(page, "wrong")
    give_code(page, recovery)
    expect(page.locator("#passkeys")).to_contain_text("cannot work on an IP address")
    page.go_back()
    expect(page.locator("#account")).to_contain_text("ann")

    ann.set_unusable_password()
    ann.save()
    try_passkey_alone()
    expect(page.get_by_role("alert")).to_contain_text("only by single sign-on")

    devtools.send("WebAuthn.clearCredentials", device)
    try_passkey_alone()
    expect(page.get_by_role("alert")).to_contain_text("gave no passkey")


def test_someone_is_invited_and_sets_up_an_app(open_as):
    inviting, page = open_as(make_staff()), open_as(None)
    inviting.goto("/admin/auth/user/add/")
    inviting.get_by_label("Username").fill("ann")
    inviting.get_by_label("Editor").check()
    inviting.get_by_role("button", name="Make the invitation").dblclick()

    page.goto(inviting.locator("#secret").inner_text())
    for name in ("new_password1", "new_password2"):
        page.fill(f"[name={name}]", PASSWORD)
    page.get_by_role("button", name="Save and log in").dblclick()
    page.wait_for_url("/admin/")
    page.locator("#account").click()
    page.get_by_role("link", name="Password and second factor").click()
    page.get_by_role("link", name="Set up an authenticator app").click()
    key = page.locator("#key").inner_text()
    page.reload()
    page.fill("[name=code]", code_of(key))
    page.get_by_role("button", name="Save").dblclick()

    expect(page.locator(".tc-codes li")).to_have_count(10)
    page.go_back()
    expect(page.locator("#app")).to_contain_text("Set up on")
