import type { VNode } from "preact";
import { callKinesis, control } from "../../model/api.ts";
import { plural } from "../../model/format.ts";
import { go } from "../../model/route.ts";
import { type Fields, FormDialog, Input } from "../../widgets/dialog.tsx";
import type { StreamProps } from "./stream-dialogs.tsx";

export function ScaleStream({ stream, label, onClose }: StreamProps): VNode {
  const { openShards } = stream;
  const scale = async ({ shards }: Fields): Promise<undefined> => {
    const input = {
      StreamARN: stream.arn,
      TargetShardCount: Number(shards),
      ScalingType: "UNIFORM_SCALING",
    };
    await callKinesis(stream, "UpdateShardCount", input);
  };
  return (
    <FormDialog title={`Scale ${label}`} action="Scale" onSubmit={scale} onClose={onClose}>
      <Input
        label="Shards"
        name="shards"
        type="number"
        required
        min={Math.max(1, Math.floor(openShards / 2))}
        max={openShards * 2}
        defaultValue={`${openShards * 2}`}
      />
      <p class="dim">
        It has {plural(openShards, "open shard")}. As on AWS, one step can at most double or halve
        them.
      </p>
    </FormDialog>
  );
}

export function EmptyStream({ stream, label, onClose }: StreamProps): VNode {
  const empty = async (): Promise<undefined> => {
    await control("POST", "reset", { stream: stream.arn });
  };
  return (
    <FormDialog
      title={`Empty ${label}?`}
      action="Empty"
      isDestructive
      onSubmit={empty}
      onClose={onClose}
    >
      <p>Its records go for good. Its shards, settings and consumers stay.</p>
    </FormDialog>
  );
}

export function DeleteStream({ stream, label, onClose }: StreamProps): VNode {
  const remove = async (): Promise<undefined> => {
    await callKinesis(stream, "DeleteStream", {
      StreamARN: stream.arn,
      EnforceConsumerDeletion: true,
    });
    go({});
  };
  return (
    <FormDialog
      title={`Delete ${label}?`}
      action="Delete"
      isDestructive
      onSubmit={remove}
      onClose={onClose}
    >
      <p>The stream goes for good, with its records and its fan-out consumers.</p>
    </FormDialog>
  );
}
