import type { DocumentKind } from "../../../storage/documents.ts";
import { Resource } from "../resources/resource.ts";
import type { ResourceState } from "../resources/state.ts";
import type { Attachment } from "../streams/attachment.ts";
import type { Stream } from "../streams/stream.ts";

/** A resource that reads one stream. It is stored with the stream, and goes when the stream does. */
export abstract class Reader<State extends ResourceState & { readonly name: string }>
  extends Resource<State>
  implements Attachment
{
  readonly stream: Stream;
  readonly name: string;

  constructor(stream: Stream, kind: DocumentKind<State>, documentId: string, state: State) {
    super(stream.environment, [kind, stream.serial, documentId], state);
    this.stream = stream;
    this.name = state.name;
  }

  onDelete(): void {
    this.release();
  }

  override release(): void {
    super.release();
    this.stream.attachments.delete(this);
  }
}
