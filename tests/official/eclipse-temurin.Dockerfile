# The JDK is in /opt and on no usual path, uid 1000 is taken, and a locale is set.
ARG base
FROM $base
RUN set -e; \
    echo 'ubuntu:x:1000:1000:Ubuntu:/home/ubuntu:/bin/bash' >>/etc/passwd; echo 'ubuntu:x:1000:' >>/etc/group; \
    install -d -m 750 -o 1000 -g 1000 /home/ubuntu; \
    jdk=$(dirname "$(dirname "$(readlink -f /usr/bin/javac)")"); \
    find "$jdk" -xtype l -delete; mkdir /opt/java; cp -rL "$jdk" /opt/java/openjdk; \
    apt-get purge -qq 'openjdk-*' ca-certificates-java java-common >/dev/null; \
    printf '#!/bin/sh\nexec "$@"\n' >/__cacert_entrypoint.sh; chmod +x /__cacert_entrypoint.sh
ENV JAVA_HOME=/opt/java/openjdk
ENV PATH=$JAVA_HOME/bin:$PATH LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8
ENTRYPOINT ["/__cacert_entrypoint.sh"]
CMD ["jshell"]
