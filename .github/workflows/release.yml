name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: make bundle
      - run: unzip -q dist/onyx.mcpb manifest.json && npx --yes @anthropic-ai/mcpb validate manifest.json
      - name: Attach the bundle and the wheel
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/onyx.mcpb dist/*.whl --clobber
