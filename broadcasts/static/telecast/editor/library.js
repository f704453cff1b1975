// ProseMirror, as django-prose-editor bundles it.
import { pm } from "../../django_prose_editor/editor.js";

export const { commands, history, keymap, model, state, transform, view } = pm;
