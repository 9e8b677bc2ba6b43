# Node is under /usr/local, uid 1000 is taken, and there is an entry point.
ARG base
FROM $base
RUN set -e; \
    echo 'node:x:1000:1000::/home/node:/bin/bash' >>/etc/passwd; echo 'node:x:1000:' >>/etc/group; \
    install -d -o 1000 -g 1000 /home/node; \
    mkdir -p /usr/local/lib/node_modules; ln -s /usr/share/nodejs/npm /usr/local/lib/node_modules/npm; \
    mv /usr/bin/node /usr/local/bin; rm /usr/bin/nodejs /usr/bin/npm /usr/bin/npx; \
    ln -s node /usr/local/bin/nodejs; \
    for tool in npm npx; do ln -s ../lib/node_modules/npm/bin/$tool-cli.js /usr/local/bin/$tool; done; \
    sed -i '1s|.*|#!/usr/bin/env node|' /usr/share/nodejs/npm/bin/np?-cli.js; \
    printf '#!/bin/sh\nexec "$@"\n' >/usr/local/bin/docker-entrypoint.sh; \
    chmod +x /usr/local/bin/docker-entrypoint.sh
ENV NODE_VERSION=24
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["node"]
