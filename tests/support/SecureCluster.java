import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.kerby.kerberos.kerb.client.KrbClient;

/**
 * Runs a Kerberos server, and an HDFS that needs it and encrypts all traffic, on loopback until stdin ends.
 *
 * <p>In the folder that is its argument, it leaves krb5.conf, core-site.xml and the ticket of the user
 * "writer". It then prints "ready". Each line on stdin is a path of the cluster, which is copied to "copy".
 * The reply is its owner.
 */
public class SecureCluster {
  public static void main(String[] arguments) throws Exception {
    File folder = new File(arguments[0]);
    File keytab = new File(folder, "service.keytab");
    Properties settings = MiniKdc.createConf();
    settings.setProperty(MiniKdc.KDC_BIND_ADDRESS, "127.0.0.1");
    MiniKdc kdc = new MiniKdc(settings, new File(folder, "kdc"));
    kdc.start();
    kdc.createPrincipal(keytab, "hdfs/localhost", "HTTP/localhost");
    kdc.createPrincipal("writer", "dummy-password");
    Files.copy(kdc.getKrb5conf().toPath(), new File(folder, "krb5.conf").toPath());
    KrbClient kinit = new KrbClient(folder);
    kinit.setKdcHost("127.0.0.1");
    kinit.setKdcTcpPort(kdc.getPort());
    kinit.setAllowUdp(false);
    kinit.setKdcRealm(kdc.getRealm());
    kinit.init();
    kinit.storeTicket(
        kinit.requestTgt("writer@" + kdc.getRealm(), "dummy-password"), new File(folder, "ticket"));

    Configuration client = new Configuration(false);
    client.set("hadoop.security.authentication", "kerberos");
    client.set("hadoop.rpc.protection", "privacy");
    client.set("dfs.data.transfer.protection", "privacy");
    client.set("dfs.namenode.kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
    Configuration conf = new HdfsConfiguration();
    client.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    conf.set("dfs.datanode.kerberos.principal", "hdfs/localhost@" + kdc.getRealm());
    conf.set("dfs.web.authentication.kerberos.principal", "HTTP/localhost@" + kdc.getRealm());
    conf.set("dfs.namenode.keytab.file", keytab.getPath());
    conf.set("dfs.datanode.keytab.file", keytab.getPath());
    conf.setBoolean("dfs.block.access.token.enable", true);
    conf.setBoolean("ignore.secure.ports.for.testing", true);
    UserGroupInformation.setConfiguration(conf);
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, new File(folder, "dfs")).build();
    cluster.getFileSystem().setPermission(new Path("/"), new FsPermission((short) 0777));
    client.set("fs.defaultFS", "hdfs://127.0.0.1:" + cluster.getNameNodePort());
    try (FileOutputStream file = new FileOutputStream(new File(folder, "core-site.xml"))) {
      client.writeXml(file);
    }
    System.out.println("ready");

    BufferedReader paths = new BufferedReader(new InputStreamReader(System.in));
    for (String line = paths.readLine(); line != null; line = paths.readLine()) {
      Path source = new Path(line);
      cluster.getFileSystem().copyToLocalFile(false, source, new Path(folder + "/copy"), true);
      System.out.println(cluster.getFileSystem().getFileStatus(source).getOwner());
    }
    Runtime.getRuntime().halt(0);
  }
}
