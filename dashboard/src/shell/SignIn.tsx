import { answer, api, LOGIN, queries } from "../api/client";
import logo from "../logo.svg";
import { Field, Form } from "../ui/forms";
import { Page } from "../ui/Page";

/** Shown in place of whichever page was asked for, so a deep link survives it. */
export function SignIn() {
  return (
    <main className="alone card">
      <img src={logo} alt="" width={44} height={44} />
      <Page title="Sign in" lead="The first start of the server printed the admin's password.">
        <Form
          submit="Sign in"
          action={async (entered) => {
            const body = {
              username: entered.exact("username"),
              password: entered.exact("password"),
            };
            queries.setQueryData(LOGIN, await answer(api.POST("/auth/browser", { body })));
          }}
        >
          <Field label="Username" name="username" autoComplete="username" required autoFocus />
          <Field
            label="Password"
            name="password"
            type="password"
            autoComplete="current-password"
            required
          />
        </Form>
        <p className="muted">
          Lost it? Run <code>memshelf reset-password</code> on the server.
        </p>
      </Page>
    </main>
  );
}
