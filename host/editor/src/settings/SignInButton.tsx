import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useAction } from "../api/action";
import { queryClient } from "../api/cache";
import { beginSignIn, fetchConnection } from "../api/connections";
import { usePermission } from "../api/session";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { showToast } from "../ui/toast";

interface Props {
  connection: string;
  signInRequired: boolean;
  onDone?: () => void;
}

export function SignInButton({ connection, signInRequired, onDone }: Props) {
  const [link, setLink] = useState<string>();
  function handleDone() {
    setLink(undefined);
    onDone?.();
    void queryClient.invalidateQueries();
  }
  const signIn = useAction(
    () => beginSignIn(connection),
    (response) => {
      if (!response.link) return handleDone();
      if (!/^https?:\/\//i.test(response.link))
        return showToast("The provider's sign-in link is not an HTTP URL.", "bad");
      open(response.link, "_blank", "noreferrer");
      setLink(response.link);
    },
    "toast",
  );
  if (!usePermission("connections.manage")) return null;
  return (
    <>
      <Button
        variant={signInRequired ? "primary" : undefined}
        icon={KeyRound}
        busy={signIn.isPending}
        onClick={() => signIn.mutate()}
      >
        {signInRequired ? "Connect with OAuth" : "Sign in again"}
      </Button>
      {link && (
        <SignInDialog
          connection={connection}
          signInRequired={signInRequired}
          link={link}
          onDone={handleDone}
          onClose={() => setLink(undefined)}
        />
      )}
    </>
  );
}

function SignInDialog({
  connection,
  signInRequired,
  link,
  onDone,
  onClose,
}: Required<Props> & { link: string; onClose: () => void }) {
  const { data } = useQuery({
    queryKey: ["sign-in", link],
    queryFn: () => fetchConnection(connection),
    refetchInterval: 1000,
    refetchIntervalInBackground: true,
    enabled: signInRequired,
  });
  const finish = useEffectEvent(onDone);
  useEffect(() => {
    if (data && !data.needsSignIn) finish();
  }, [data]);
  return (
    <Dialog title="Sign in, in the other tab" onClose={onClose}>
      <p>
        If no tab has opened,{" "}
        <a href={link} target="_blank" rel="noreferrer">
          go to {URL.parse(link)?.host}
        </a>
        . The link works for 15 minutes.
      </p>
      <div className="actions">
        <Button onClick={onDone}>I have signed in</Button>
      </div>
    </Dialog>
  );
}
