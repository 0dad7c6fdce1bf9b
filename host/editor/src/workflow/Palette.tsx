import { ClipboardPaste } from "lucide-react";
import { useState } from "react";
import type { Catalog } from "../api/model";
import { matchesQuery } from "../text/format";
import { Tile } from "../ui/Badge";
import { Button } from "../ui/Button";
import { SearchBox } from "../ui/fields";
import type { PaletteItem } from "./add";
import { getTileProps } from "./catalog";

interface Props {
  catalog: Catalog;
  onAdd: (paletteItem: PaletteItem) => void;
  onDragChange: (paletteItem: PaletteItem | undefined) => void;
  onPaste: () => void;
}

export function Palette({ catalog, onAdd, onDragChange, onPaste }: Props) {
  const [query, setQuery] = useState("");
  const paletteItems = (["nodes", "triggers"] as const)
    .flatMap((list) => catalog[list].map((spec) => ({ list, spec })))
    .filter(({ spec }) => matchesQuery(query, spec.label, spec.summary));
  const groups = Map.groupBy(paletteItems, ({ list, spec }) =>
    list === "triggers" ? "Triggers" : spec.subBlock ? "Tool blocks" : "Nodes",
  );
  return (
    <aside className="palette nokey" aria-label="Palette">
      <SearchBox label="Search nodes" value={query} onChange={setQuery} />
      {[...groups].map(([title, group]) => (
        <section key={title}>
          <h3>{title}</h3>
          {group.map((paletteItem) => (
            <button
              key={paletteItem.spec.type}
              type="button"
              className="palette-item row"
              title={paletteItem.spec.summary}
              draggable
              onDragStart={(event) => {
                event.dataTransfer.setData("application/x-mcpblock", paletteItem.spec.type);
                onDragChange(paletteItem);
              }}
              onDragEnd={() => onDragChange(undefined)}
              onClick={() => onAdd(paletteItem)}
            >
              <Tile {...getTileProps(paletteItem.list, paletteItem.spec)} />
              <span className="clip">{paletteItem.spec.label}</span>
            </button>
          ))}
        </section>
      ))}
      <p className="muted small">
        {paletteItems.length > 0 ? "Drag one onto the canvas, or click it." : "Nothing matches."}
      </p>
      <Button variant="quiet" icon={ClipboardPaste} onClick={onPaste}>
        Paste from n8n
      </Button>
    </aside>
  );
}
