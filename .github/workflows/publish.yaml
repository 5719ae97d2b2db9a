name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ vars.REGISTRY }}
      REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Name the version and the image
        run: |
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
          echo "IMAGE=${REGISTRY:?set this repository variable to the host of a container registry}/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"

      - name: Refuse a tag that is not the version of the wheel and the chart
        run: |
          grep --line-regexp --fixed-strings "version = \"$VERSION\"" pyproject.toml
          test "$(yq .version charts/tidegate/Chart.yaml)" = "$VERSION"

      - name: Build the wheel and the chart
        run: |
          pipx run build
          yq --inplace '.image.repository = strenv(IMAGE)' charts/tidegate/values.yaml
          helm package charts/tidegate --destination dist

      - name: Push the image and the chart
        env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_TOKEN"
          helm registry login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_TOKEN"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE:$VERSION" --push .
          helm push "dist/tidegate-$VERSION.tgz" "oci://$IMAGE/charts"

      # An immutable release takes no files once it is published, so they go to a draft. A second run goes on from there.
      - name: Publish the release with the wheel and the chart
        run: |
          tag=$GITHUB_REF_NAME
          flags=(--draft --verify-tag --generate-notes)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release view "$tag" > /dev/null || gh release create "$tag" "${flags[@]}"

          draft=$(gh release view "$tag" --json isDraft --jq .isDraft)
          attached=$(gh release view "$tag" --json assets --jq '.assets | length')
          if [[ $draft == true || $attached == 0 ]]; then gh release upload "$tag" dist/* --clobber; fi
          if [[ $draft == false ]]; then exit 0; fi

          # A patch of an older branch must not become the latest release.
          others=$(gh release list --exclude-drafts --exclude-pre-releases --limit 1000 --json tagName --jq '.[].tagName')
          highest=$(printf '%s\n' "$others" "$tag" | sort --version-sort | tail -n 1)
          latest=false
          if [[ $highest == "$tag" && $VERSION != *-* ]]; then latest=true; fi
          gh release edit "$tag" --draft=false --latest="$latest"
