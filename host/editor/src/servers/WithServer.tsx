import { type ReactNode, useState } from "react";
import { flushSync } from "react-dom";
import { Navigate } from "react-router";
import type { ServerDetail } from "../api/model";
import { useServer } from "../api/servers";
import { useRouteName } from "../shell/paths";
import { QueryBoundary } from "../ui/QueryBoundary";

interface Props {
  /** redirect unmounts the page synchronously, so that it does not refetch a deleted or renamed server. */
  children: (server: ServerDetail, redirect: (to: string) => void) => ReactNode;
}

/** Loads the server named in the URL. */
export function WithServer({ children }: Props) {
  const name = useRouteName();
  const [destination, setDestination] = useState<string>();
  const redirect = (to: string) => flushSync(() => setDestination(to));
  return destination ? (
    <Navigate to={destination} replace />
  ) : (
    <ServerQuery key={name} name={name}>
      {(server) => children(server, redirect)}
    </ServerQuery>
  );
}

function ServerQuery({ name, children }: { name: string; children: (server: ServerDetail) => ReactNode }) {
  return <QueryBoundary query={useServer(name)}>{children}</QueryBoundary>;
}
