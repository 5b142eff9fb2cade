import { answer, api } from "../api/client";
import { useUser } from "../shell/context";
import { applyTheme, chosenTheme, THEMES } from "../shell/theme";
import { Choice, type Entered, Field, Form } from "../ui/forms";
import { Card, Page } from "../ui/Page";

async function changePassword(entered: Entered) {
  const body = {
    currentPassword: entered.exact("current"),
    newPassword: entered.exact("newPassword"),
  };
  if (body.newPassword !== entered.exact("again")) throw new Error("The new passwords differ.");
  await answer(api.POST("/auth/password", { body }));
  entered.form.reset();
  return "Your password was changed.";
}

export function Account() {
  const { username } = useUser();
  const fresh = { type: "password", autoComplete: "new-password", minLength: 6, required: true };
  return (
    <Page title="Account" lead={`Signed in as ${username}.`}>
      <div className="columns">
        <Card title="Password" lead="Changing it signs you out everywhere else.">
          <Form submit="Change password" action={changePassword}>
            <input hidden readOnly autoComplete="username" value={username} />
            <Field
              label="Current password"
              name="current"
              type="password"
              autoComplete="current-password"
              required
            />
            <Field label="New password" name="newPassword" {...fresh} />
            <Field label="The new one again" name="again" {...fresh} />
          </Form>
        </Card>
        <Card title="Appearance">
          <Choice
            label="Theme"
            options={THEMES}
            defaultValue={chosenTheme()}
            onChange={(event) => applyTheme(event.target.value)}
          />
        </Card>
      </div>
    </Page>
  );
}
