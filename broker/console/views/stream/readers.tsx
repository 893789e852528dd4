import type { VNode } from "preact";
import { count, duration, visible } from "../../model/format.ts";
import { Card, Empty, Table } from "../../widgets/parts.tsx";
import type { Selection } from "./selection.ts";

export function Readers({ watched: { readers } }: Selection): VNode {
  return (
    <Card title="Readers" aside="Lag is the oldest record's wait">
      {readers.length === 0 ? (
        <Empty>No reader has been seen since the broker started.</Empty>
      ) : (
        <Table columns={["Application", "Kind", "#Waiting", "#Lag"]}>
          {readers.map(({ kind, name, note, unread, lagMs }, at) => (
            <tr key={at}>
              <td class="fill" title={visible(name)}>
                {visible(name)}
              </td>
              <td class="badges">
                <span class="badge">{kind}</span>{" "}
                {note && <span class="badge warning">{note}</span>}
              </td>
              <td class="number">{unread === undefined ? "–" : count(unread)}</td>
              <td class="number">{lagMs === undefined ? "unknown" : duration(lagMs)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
