import type { Spec } from "../api/model";
import { Button } from "../ui/Button";
import { JsonCode } from "../ui/Code";

export function Help({ spec, onApply }: { spec: Spec; onApply: (params: unknown) => void }) {
  return (
    <>
      <p>
        <strong>{spec.summary}</strong>
      </p>
      <p className="prose muted">{spec.help}</p>
      {spec.examples?.map(({ title, params }) => (
        <section key={title} className="stack tight">
          <div className="row">
            <h3 className="grow">{title}</h3>
            <Button aria-label={`Apply: ${title}`} onClick={() => onApply(params)}>
              Apply
            </Button>
          </div>
          <JsonCode value={params} />
        </section>
      ))}
    </>
  );
}
