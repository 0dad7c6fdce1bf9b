import type { Api } from "../api/model";
import { useDraft } from "../ui/draft";
import { TextAreaField, type ControlledProps, SecretField, SelectField, TextField } from "../ui/fields";
import { Collapsible } from "../ui/Collapsible";
import { PairsField } from "../ui/PairsField";

export const authLabels: Record<Api["AuthType"], string> = {
  none: "None",
  bearer: "Bearer token",
  "api-key": "API key",
  basic: "User name and password",
  oauth: "OAuth 2 with PKCE",
};

export interface Credentials {
  secret?: Api["Secret"];
  oauth?: Api["OAuthSettings"];
}

interface Props extends ControlledProps<Credentials> {
  /** The path of the credentials in the request, with a trailing dot. */
  prefix: string;
}

const writeOnlyHelp = "Kept encrypted in the vault, and never shown again.";

/** The inputs for one type of connection. */
export function SecretFields({ type, ...props }: Props & { type: Api["AuthType"] }) {
  const { secret, pairs } = createBindings(props);
  switch (type) {
    case "bearer":
      return <SecretField label="Token" required help={writeOnlyHelp} {...secret("token")} />;
    case "basic":
      return (
        <div className="columns">
          <TextField label="User name" required {...secret("user")} />
          <SecretField label="Password" required help={writeOnlyHelp} {...secret("password")} />
        </div>
      );
    case "api-key":
      return (
        <>
          <PairsField
            label="Key in a header"
            secret
            help={`Under a name such as X-Api-Key. ${writeOnlyHelp}`}
            {...pairs("headers")}
          />
          <PairsField
            label="Key in the query"
            secret
            help="For a server that takes it in its URL."
            {...pairs("query")}
          />
        </>
      );
    case "oauth":
      return <OAuthFields {...props} />;
    default:
      return null;
  }
}

function createBindings({ prefix, value, onChange }: Props) {
  function bind<T>(section: keyof Credentials, key: string, current: T) {
    return {
      path: `${prefix}${section}.${key}`,
      value: current,
      onChange: (next: T) => onChange({ ...value, [section]: { ...value[section], [key]: next } }),
    };
  }
  return {
    secret: (key: Exclude<keyof Api["Secret"], "headers" | "query">) => bind("secret", key, value.secret?.[key] ?? ""),
    pairs: (key: "headers" | "query") => bind("secret", key, value.secret?.[key] ?? {}),
    oauth: (key: Exclude<keyof Api["OAuthSettings"], "scopes">, defaultValue = "") =>
      bind<string>("oauth", key, value.oauth?.[key] ?? defaultValue),
    scopes: bind("oauth", "scopes", value.oauth?.scopes ?? []),
  };
}

const grants = [
  { value: "authorization-code", label: "A person signs in" },
  { value: "client-credentials", label: "Client credentials, with no person" },
];

function OAuthFields(props: Props) {
  const { secret, oauth, scopes } = createBindings(props);
  const [scopeText, setScopeText] = useDraft(
    scopes.value,
    scopes.onChange,
    (scopeList) => scopeList.join(" "),
    (text) => text.split(/\s+/).filter(Boolean),
  );
  return (
    <>
      <p className="muted">
        Leave all this empty to have it discovered from the URL. After saving, press Connect with OAuth.
      </p>
      <div className="columns">
        <TextField label="Client ID" {...oauth("clientId")} />
        <SecretField label="Client secret" {...secret("clientSecret")} />
      </div>
      <TextField
        label="Scopes"
        path={scopes.path}
        help="With spaces between them."
        value={scopeText}
        onChange={setScopeText}
      />
      <div className="columns">
        <TextField label="Authorization endpoint" {...oauth("authorizationUrl")} />
        <TextField label="Token endpoint" {...oauth("tokenUrl")} />
      </div>
      <p className="field-note">
        A client that you register yourself needs the redirect URL <code>{location.origin}/oauth/callback</code>.
      </p>
      <Collapsible title="More options" autoOpen={oauth("grant").value === "client-credentials"}>
        <SelectField label="Grant" options={grants} {...oauth("grant", "authorization-code")} />
        <TextField
          label="Client metadata document"
          help="Its URL, for a provider that takes one in place of a client ID."
          {...oauth("clientMetadataUrl")}
        />
        <TextAreaField label="Private key" help="In PEM, in place of a client secret." {...secret("privateKey")} />
      </Collapsible>
    </>
  );
}
