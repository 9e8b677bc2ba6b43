# Python is under /usr/local, with site-packages and no bytecode. The distribution knows of none.
ARG base
FROM $base
RUN set -e; \
    name=$(basename "$(readlink -f /usr/bin/python3)"); library=/usr/local/lib/$name; \
    rm -rf "$library"; cp -a "/usr/lib/$name" "$library"; cp "/usr/bin/$name" /usr/local/bin; \
    rm -f "$library/EXTERNALLY-MANAGED" "$library/sitecustomize.py"; \
    mkdir "$library/site-packages"; ln -s site-packages "$library/dist-packages"; \
    cp -a /usr/lib/python3/dist-packages/pip* "$library/site-packages"; \
    sed -i "s/prefix_scheme = 'posix_local'/prefix_scheme = 'posix_prefix'/" \
      $(grep -rl --include='*.py' DEB_PYTHON_INSTALL_LAYOUT "$library"); \
    for pip in pip pip3; do sed '1s|.*|#!/usr/local/bin/python3|' /usr/bin/pip >/usr/local/bin/$pip; done; \
    chmod +x /usr/local/bin/pip*; \
    ln -s "$name" /usr/local/bin/python3; ln -s python3 /usr/local/bin/python; \
    apt-get purge -qq $(dpkg-query -Wf '${Package}\n' | grep python | grep -v -- '-whl$') >/dev/null; \
    find "$library" -name '*.pyc' -delete
ENV PATH=/usr/local/bin:$PATH PYTHON_VERSION=3
CMD ["python3"]
