import { usePlugins } from "../api/settings";
import { Badge } from "../ui/Badge";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Notice } from "../ui/Notice";

export function Plugins() {
  return (
    <section className="card padded stack tight">
      <h2>Plugins</h2>
      <p className="muted">
        Each gives the palette a block. They are found beside the mcpblock program and in its plugin directory.
      </p>
      <QueryBoundary query={usePlugins()}>
        {(plugins) =>
          plugins.map(({ path, spec, problem: loadError }) => (
            <div key={path} className="stack tight">
              <div className="row">
                <strong>{spec.label || spec.type}</strong>
                <code className="muted grow clip">{path}</code>
                <Badge tone={loadError ? "bad" : "good"}>{loadError ? "broken" : "loaded"}</Badge>
              </div>
              {loadError && <Notice tone="bad">{loadError}</Notice>}
            </div>
          ))
        }
      </QueryBoundary>
    </section>
  );
}
